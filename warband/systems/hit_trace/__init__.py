"""The hit trace stage: weapons find their victims, where the movement stage has left them, and queue hits."""
