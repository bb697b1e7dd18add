# The covey command.
