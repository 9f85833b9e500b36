"""From the rows of an export to posts: a module for each platform and labelling tool."""
