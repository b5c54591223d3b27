"""The colours shared by the window, the overview image and the report."""

Colour = tuple[int, int, int] | tuple[int, int, int, int]

TEAMS = [(0, 104, 201), (222, 60, 40), (142, 68, 173), (240, 160, 0), (0, 150, 136), (216, 27, 128)]
MOUNT, DEAD, OUTLINE = (121, 85, 52), (84, 84, 90), (20, 22, 26)
OBSTACLE, OPEN_OBSTACLE = (196, 112, 52), (22, 120, 64)
PLATFORM = (176, 132, 88)
TEXT, FAINT, PANEL = (236, 238, 242), (156, 163, 175), (14, 16, 22, 215)
CYAN, RED, GREEN, YELLOW = (0, 229, 255), (255, 70, 70), (70, 210, 110), (255, 214, 64)
