//! Pull requests and comments, through `gh`.
