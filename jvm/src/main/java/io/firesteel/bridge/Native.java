package io.firesteel.bridge;

/** The JNI calls into Rust. {@code NativeLibrary.load()} must come first. Each failure is a RuntimeException. */
final class Native {
  private Native() {}

  /** Answers a JSON request on the driver. */
  static native byte[] call(byte[] request, byte[] blocks);

  static native long open(byte[] spec, byte[] environment, byte[] broadcast);

  /** The address of at least {@code capacity} bytes for input, valid until the next call on the handle. */
  static native long reserve(long handle, long capacity);

  /** Hands over the IPC messages in the first {@code length} reserved bytes, and says whether more are wanted. */
  static native boolean push(long handle, long length);

  static native void finish(long handle);

  /** The next IPC message of output, in {@code reusable} if it fits there, or null if there is none for now. */
  static native byte[] pull(long handle, byte[] reusable);

  /** Frees the stage, and gives its peak bytes, spill files and spilled bytes. */
  static native long[] close(long handle);
}
