"""Every screen as data: what stands where. The window only has to draw the sprites."""
