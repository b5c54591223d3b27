"""The content of the armour feature: hit zones, and the equipment that covers them."""
