//! The C ABI, for Python. A call that can fail returns false and leaves its message in `error`.

use firesteel_core::Result;

use crate::calls;

/// Bytes that the caller owns, and that stay valid during the call. `data` may be null when `length` is zero.
#[repr(C)]
pub struct FiresteelSlice {
    data: *const u8,
    length: usize,
}

/// Bytes that the library made. Pass them to `firesteel_free` once.
#[repr(C)]
pub struct FiresteelBytes {
    data: *mut u8,
    length: usize,
}

impl FiresteelSlice {
    fn bytes(&self) -> &[u8] {
        // SAFETY: only a C caller can make a slice, and it promises `length` readable bytes for the call.
        if self.length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.data, self.length) } }
    }
}

impl From<Vec<u8>> for FiresteelBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { length: bytes.len(), data: Box::into_raw(bytes.into_boxed_slice()).cast() }
    }
}

fn guard(error: &mut FiresteelBytes, work: impl FnOnce() -> Result<()>) -> bool {
    calls::catch_panic(work).map_err(|failure| *error = failure.to_string().into_bytes().into()).is_ok()
}

/// Answers a JSON request on the driver. Errors are part of the reply.
#[unsafe(no_mangle)]
pub extern "C" fn firesteel_call(request: FiresteelSlice, blocks: FiresteelSlice) -> FiresteelBytes {
    calls::call(request.bytes(), blocks.bytes().to_vec()).into()
}

/// Opens a stage.
#[unsafe(no_mangle)]
pub extern "C" fn firesteel_open(
    spec: FiresteelSlice,
    environment: FiresteelSlice,
    broadcast: FiresteelSlice,
    handle: &mut i64,
    error: &mut FiresteelBytes,
) -> bool {
    guard(error, || calls::open(spec.bytes(), environment.bytes(), broadcast.bytes().to_vec()).map(|new| *handle = new))
}

/// Gives the address of at least `capacity` bytes to write IPC messages into, valid until the next call on the handle.
#[unsafe(no_mangle)]
pub extern "C" fn firesteel_reserve(
    handle: i64,
    capacity: usize,
    address: &mut *mut u8,
    error: &mut FiresteelBytes,
) -> bool {
    guard(error, || calls::with_stage(handle, |run| run.input(capacity).map(|input| *address = input.as_mut_ptr())))
}

/// Hands over the messages in the first `length` reserved bytes.
#[unsafe(no_mangle)]
pub extern "C" fn firesteel_push(
    handle: i64,
    length: usize,
    wants_input: &mut bool,
    error: &mut FiresteelBytes,
) -> bool {
    guard(error, || calls::with_stage(handle, |run| run.push(length)).map(|wants| *wants_input = wants))
}

/// Ends the input.
#[unsafe(no_mangle)]
pub extern "C" fn firesteel_finish(handle: i64, error: &mut FiresteelBytes) -> bool {
    guard(error, || calls::with_stage(handle, |run| run.finish()))
}

/// Gives the next batch of output as one IPC message, or no bytes when there is none for now.
#[unsafe(no_mangle)]
pub extern "C" fn firesteel_pull(handle: i64, message: &mut FiresteelBytes, error: &mut FiresteelBytes) -> bool {
    guard(error, || {
        let pieces = calls::with_stage(handle, |run| run.pull())?.unwrap_or_default();
        *message = pieces.iter().map(|piece| piece.as_slice()).collect::<Vec<_>>().concat().into();
        Ok(())
    })
}

/// Frees a stage and its spill files. Closing it again does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn firesteel_close(handle: i64) {
    _ = calls::catch_panic(|| Ok(calls::close(handle)));
}

/// Frees bytes that the library made.
#[unsafe(no_mangle)]
pub extern "C" fn firesteel_free(bytes: FiresteelBytes) {
    if !bytes.data.is_null() {
        // SAFETY: the pointer and length are those of the box in `FiresteelBytes::from`, which the caller frees once.
        drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(bytes.data, bytes.length)) });
    }
}
