"""The rule table, which the effects and abilities features share, and its compiler."""
