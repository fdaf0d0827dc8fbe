"""What a load fits for each county. Unlike the rest of training, a change here changes stored estimates."""
