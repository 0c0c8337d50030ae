"""The command line. Library imports sit inside the commands, so that --help stays quick."""
