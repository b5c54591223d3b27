"""Batches: many small worlds of one make-up, stepped by one native call on each thread.

A world of a batch is only an *image*: its state, packed into a few kilobytes. Each thread has a *host*, a whole `World`
with its bound systems, definitions and scratch. It loads an image, runs its schedules, and packs the image again.
"""
