"""The content of the abilities feature. It compiles to the rule table."""
