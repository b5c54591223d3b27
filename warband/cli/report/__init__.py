"""What `warband run --out` gathers between ticks, and the page that it makes of it."""
