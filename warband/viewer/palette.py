"""The colours of the teams, alike in the window, the picture and the report."""

TEAMS = [(0, 104, 201), (222, 60, 40), (142, 68, 173), (240, 160, 0), (0, 150, 136), (216, 27, 128)]
