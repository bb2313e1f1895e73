package io.firesteel.bridge

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files

/** Loads the Rust library from the jar, once for each class loader. */
private[firesteel] object NativeLibrary {
  @volatile private var loaded = false

  /** Not a static initialiser: if one of those is interrupted, its class is broken for as long as the JVM lives. */
  def load(): Unit = if (!loaded) synchronized {
    if (!loaded) {
      val name = System.mapLibraryName("firesteel")
      // The JVM refuses one file to two class loaders, and in local mode the driver and the executor each have one.
      val copy = Files.createTempFile("firesteel-", s"-$name")
      try {
        Files.write(copy, resource(s"native/$platform/$name"))
        System.load(copy.toAbsolutePath.toString)
      } finally if (!copy.toFile.delete()) copy.toFile.deleteOnExit()
      loaded = true
    }
  }

  def version: String = new String(resource("version.txt"), UTF_8).trim

  /** Answers a JSON request, given the blocks that earlier steps collected. */
  def call(request: String, blocks: Array[Byte]): String = {
    load()
    new String(Native.call(request.getBytes(UTF_8), blocks), UTF_8)
  }

  private def platform: String = {
    val os = sys.props("os.name").toLowerCase(java.util.Locale.ROOT).takeWhile(_ != ' ')
    val arch = sys.props("os.arch")
    s"${if (os == "mac") "macos" else os}-${Map("amd64" -> "x86_64", "arm64" -> "aarch64").getOrElse(arch, arch)}"
  }

  private def resource(path: String): Array[Byte] = {
    val stream = Option(getClass.getResourceAsStream(s"/io/firesteel/$path")).getOrElse {
      throw new UnsupportedOperationException(
        s"This firesteel jar has no native library for $platform. Build firesteel on a machine of that kind"
      )
    }
    try org.apache.commons.io.IOUtils.toByteArray(stream)
    finally stream.close()
  }
}
