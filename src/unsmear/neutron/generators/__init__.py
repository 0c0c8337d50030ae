"""Made-up neutron spectra to train on."""
