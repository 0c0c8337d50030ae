"""From detector readings to a neutron spectrum and a dose."""
