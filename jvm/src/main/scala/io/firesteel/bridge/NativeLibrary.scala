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
      val library = libraryFor(platform(sys.props("os.name"), sys.props("os.arch")), name)
      // The JVM refuses one file to two class loaders, and in local mode the driver and the executor each have one.
      val copy = Files.createTempFile("firesteel-", s"-$name")
      try {
        Files.write(copy, library)
        System.load(copy.toAbsolutePath.toString)
      } finally if (!copy.toFile.delete()) copy.toFile.deleteOnExit()
      loaded = true
    }
  }

  /** Answers a JSON request, given the blocks that earlier steps collected. */
  def call(request: String, blocks: Array[Byte]): String = {
    load()
    new String(Native.call(request.getBytes(UTF_8), blocks), UTF_8)
  }

  def platform(osName: String, arch: String): String = {
    val os = osName.toLowerCase(java.util.Locale.ROOT).takeWhile(_ != ' ')
    s"${if (os == "mac") "macos" else os}-${Map("amd64" -> "x86_64", "arm64" -> "aarch64").getOrElse(arch, arch)}"
  }

  def libraryFor(platform: String, name: String): Array[Byte] = {
    val stream = Option(getClass.getResourceAsStream(s"/io/firesteel/native/$platform/$name")).getOrElse {
      throw new UnsupportedOperationException(
        s"This firesteel jar has no native library for $platform. Build firesteel on a machine of that kind"
      )
    }
    try org.apache.commons.io.IOUtils.toByteArray(stream)
    finally stream.close()
  }
}
