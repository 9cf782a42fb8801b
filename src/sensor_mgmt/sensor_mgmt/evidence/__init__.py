"""Evidence from people and datalinks, as random sets that update the belief after fusion."""
