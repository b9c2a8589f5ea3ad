"""Building the images that containers start from."""
