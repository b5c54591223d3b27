"""The effects stage, and the runtime that every change to tags and attributes goes through."""
