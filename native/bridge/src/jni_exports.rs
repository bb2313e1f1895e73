//! The native methods of `io.firesteel.bridge.Native`.

use firesteel_core::{Error, Result};
use jni::errors::ThrowRuntimeExAndDefault;
use jni::objects::{JByteArray, JClass, JLongArray};
use jni::strings::JNIString;
use jni::{Env, EnvUnowned, jni_str};

use crate::calls;

/// Runs an export's body. An error or a panic becomes a JDK exception, which any class loader can carry to the driver.
fn export<'local, T: Default + 'local>(
    mut env: EnvUnowned<'local>,
    body: impl FnOnce(&mut Env<'local>) -> Result<T>,
) -> T {
    let outcome = env.with_env(|env| {
        calls::catch_panic(|| body(env)).or_else(|error| {
            // A pending exception, such as running out of heap, says more than ours would.
            if !env.exception_check() {
                env.throw_new(jni_str!("java/lang/RuntimeException"), JNIString::new(error.to_string()))?;
            }
            Ok::<_, jni::errors::Error>(T::default())
        })
    });
    outcome.resolve::<ThrowRuntimeExAndDefault>()
}

fn read(env: &Env, array: &JByteArray) -> Result<Vec<u8>> {
    env.convert_byte_array(array).map_err(Error::internal)
}

fn size(value: i64) -> Result<usize> {
    usize::try_from(value).map_err(Error::internal)
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_firesteel_bridge_Native_call<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    request: JByteArray<'local>,
    blocks: JByteArray<'local>,
) -> JByteArray<'local> {
    export(env, |env| {
        let reply = calls::call(&read(env, &request)?, read(env, &blocks)?);
        env.byte_array_from_slice(&reply).map_err(Error::internal)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_firesteel_bridge_Native_open<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    spec: JByteArray<'local>,
    environment: JByteArray<'local>,
    broadcast: JByteArray<'local>,
) -> i64 {
    export(env, |env| calls::open(&read(env, &spec)?, &read(env, &environment)?, read(env, &broadcast)?))
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_firesteel_bridge_Native_reserve(
    env: EnvUnowned,
    _: JClass,
    handle: i64,
    capacity: i64,
) -> i64 {
    export(env, |_| calls::with_stage(handle, |run| Ok(run.input(size(capacity)?)?.as_mut_ptr() as i64)))
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_firesteel_bridge_Native_push(
    env: EnvUnowned,
    _: JClass,
    handle: i64,
    length: i64,
) -> bool {
    export(env, |_| calls::with_stage(handle, |run| run.push(size(length)?)))
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_firesteel_bridge_Native_finish(env: EnvUnowned, _: JClass, handle: i64) {
    export(env, |_| calls::with_stage(handle, |run| run.finish()));
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_firesteel_bridge_Native_pull<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    handle: i64,
    reusable: JByteArray<'local>,
) -> JByteArray<'local> {
    export(env, |env| {
        calls::with_stage(handle, |run| {
            let Some(pieces) = run.pull()? else { return Ok(JByteArray::default()) };
            let length = pieces.iter().map(|piece| piece.len()).sum::<usize>();
            let fits = reusable.len(env).map_err(Error::internal)? >= length;
            let array =
                if fits { reusable } else { JByteArray::new(env, length + length / 8).map_err(Error::internal)? };
            let mut start = 0;
            for piece in &pieces {
                array.set_region(env, start, piece.typed_data::<i8>()).map_err(Error::internal)?;
                start += piece.len() as i32;
            }
            Ok(array)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_firesteel_bridge_Native_close<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    handle: i64,
) -> JLongArray<'local> {
    export(env, |env| {
        let totals = calls::close(handle);
        let array = JLongArray::new(env, totals.len()).map_err(Error::internal)?;
        array.set_region(env, 0, &totals).map_err(Error::internal)?;
        Ok(array)
    })
}
