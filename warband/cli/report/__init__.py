"""The output of `warband run --out`: data collected between ticks, and the HTML report made from it."""
