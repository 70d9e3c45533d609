"""What may leave the machine: finds and removes the identity that is burned into pixels."""
