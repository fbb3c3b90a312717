"""What the hooks share with the rest. Modules that the hooks load must stay cheap to import."""
