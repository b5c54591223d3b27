"""Firearms: `firing` spawns bullets in the abilities stage, and `bullets` moves them in the hit trace stage."""
