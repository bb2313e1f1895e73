//! The shared library: the same few calls over JNI and over a C ABI. All of the project's `unsafe` is here.
//!
//! | What | Made by | Freed by |
//! |---|---|---|
//! | a stage's handle | `open` | `close`, which waits for a call in flight; a stale handle is an error |
//! | the input buffer | `reserve` | the stage; the host may write to it until its next call on that handle |
//! | output and replies, over JNI | the bridge, as Java arrays | the garbage collector |
//! | output, replies and errors, over the C ABI | the bridge | `firesteel_free` |

mod allocator;
mod c_abi;
mod calls;
mod jni_exports;
