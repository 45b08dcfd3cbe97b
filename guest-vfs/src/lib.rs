//! The guest's file system: inodes, paths, links, modes and quotas.
