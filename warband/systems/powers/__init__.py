"""Powers: each system reacts to the start of an ability whose content has its part, such as `burst` or `squad`."""
