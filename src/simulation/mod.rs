//! Whole sessions on a simulated link and disk, with their jobs run inline. All that is random comes from a seed.

mod abuse;
mod access;
mod access_model;
mod authority;
mod clock;
mod edit_model;
mod eight_clients;
mod helpers;
mod interest;
mod joining;
mod joint_model;
mod live;
mod live_motion;
mod live_overload;
mod live_stalls;
mod long_edits;
mod promises;
mod recovery;
mod saves;
mod sending_files;
mod serving;
mod side;
mod sim;
mod subtrees;
mod succession;
mod vectors;
