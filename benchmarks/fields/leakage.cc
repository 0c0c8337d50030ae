// Neutrons that leave concentric shells around a point source. See simulate.py.
// Arguments: neutrons, source (cf, evaporation or an energy in MeV), then pairs of NIST material and cm.
// Prints "leak <MeV>" for each neutron that leaves.
#include <G4Box.hh>
#include <G4LogicalVolume.hh>
#include <G4Neutron.hh>
#include <G4NistManager.hh>
#include <G4Orb.hh>
#include <G4PVPlacement.hh>
#include <G4ParticleGun.hh>
#include <G4RunManager.hh>
#include <G4Step.hh>
#include <G4SystemOfUnits.hh>
#include <G4UserStackingAction.hh>
#include <G4UserSteppingAction.hh>
#include <G4VUserDetectorConstruction.hh>
#include <G4VUserPrimaryGeneratorAction.hh>
#include <QGSP_BIC_HP.hh>
#include <Randomize.hh>
#include <iostream>

static std::vector<std::string> arguments;

struct Shells : G4VUserDetectorConstruction {
  G4VPhysicalVolume* Construct() override {
    auto nist = G4NistManager::Instance();
    auto outer = new G4LogicalVolume(new G4Box("", 5 * m, 5 * m, 5 * m), nist->FindOrBuildMaterial("G4_Galactic"), "");
    auto world = new G4PVPlacement(nullptr, {}, outer, "world", nullptr, false, 0);
    for (size_t i = arguments.size() - 2; i >= 3; i -= 2) {
      double radius = 0;
      for (size_t j = 3; j <= i; j += 2) radius += std::stod(arguments[j + 1]) * cm;
      auto inner = new G4LogicalVolume(new G4Orb("", radius), nist->FindOrBuildMaterial(arguments[i]), "");
      new G4PVPlacement(nullptr, {}, inner, "", outer, false, 0);
      outer = inner;
    }
    return world;
  }
};

struct Source : G4VUserPrimaryGeneratorAction {
  G4ParticleGun gun{G4Neutron::Definition()};
  void GeneratePrimaries(G4Event* event) override {
    const auto& name = arguments[2];
    double mev = name == "cf"            ? 1.42 * CLHEP::RandGamma::shoot(1.5, 1)
                 : name == "evaporation" ? 0.8 * CLHEP::RandGamma::shoot(2, 1)
                                         : std::stod(name);
    gun.SetParticleEnergy(mev * MeV);
    gun.GeneratePrimaryVertex(event);
  }
};

struct HadronsOnly : G4UserStackingAction {
  G4ClassificationOfNewTrack ClassifyNewTrack(const G4Track* track) override {
    bool neutron = track->GetDefinition() == G4Neutron::Definition();
    bool fastProton = track->GetDefinition()->GetPDGEncoding() == 2212 && track->GetKineticEnergy() > 30 * MeV;
    return neutron || fastProton ? fUrgent : fKill;
  }
};

struct Leaks : G4UserSteppingAction {
  void UserSteppingAction(const G4Step* step) override {
    if (!step->GetPostStepPoint()->GetPhysicalVolume() && step->GetTrack()->GetDefinition() == G4Neutron::Definition())
      std::cout << "leak " << step->GetTrack()->GetKineticEnergy() / MeV << "\n";
  }
};

int main(int count, char** values) {
  arguments.assign(values, values + count);
  G4RunManager run;
  run.SetUserInitialization(new Shells);
  run.SetUserInitialization(new QGSP_BIC_HP(0));
  run.SetUserAction(new Source);
  run.SetUserAction(new HadronsOnly);
  run.SetUserAction(new Leaks);
  run.Initialize();
  run.BeamOn(std::stoi(arguments[1]));
}
