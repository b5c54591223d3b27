"""Powers in the abilities stage: each reacts to an ability that has its part."""
