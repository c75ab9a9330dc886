pub struct Workspace;
