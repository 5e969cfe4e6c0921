"""The command line. It translates and presents, and holds no statistics."""
