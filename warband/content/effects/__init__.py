"""The content of the effects feature. It compiles to the rule table."""
