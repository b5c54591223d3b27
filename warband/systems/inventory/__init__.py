"""Inventories: `items` are given and gathered, `props` are thrown, and `resting` keeps both on their floors."""
