"""Finding the drawn lines of a picture and lifting them off the paint beneath."""
