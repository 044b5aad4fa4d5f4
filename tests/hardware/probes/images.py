"""CUDA arrays, and the texture and surface objects over them."""

import ctypes
import struct
from dataclasses import dataclass

from tests.support.gpu import Gpu

from .values import bits_of

FORMATS = {"u8": 1, "u16": 2, "u32": 3, "s8": 8, "s16": 9, "s32": 10, "f16": 16, "f32": 32}
ADDRESS_MODES = ["wrap", "clamp", "mirror", "border"]
LAYERED, SURFACE, CUBEMAP, GATHER = 1, 2, 4, 8
AS_INTEGER, NORMALIZED, SRGB, EXACT_TRILINEAR, SEAMLESS = 1, 2, 0x10, 0x20, 0x40
HOST_MEMORY, ARRAY_MEMORY = 1, 3


def changed_fields(value: object, default: object) -> str:
    return " ".join(
        f"{key}={field}" for key, field in vars(value).items() if field != vars(default)[key]
    )


@dataclass(frozen=True)
class Image:
    size: tuple[int, int, int] = (13, 7, 0)
    element: str = "f32"
    channels: int = 4
    flags: int = 0
    levels: int = 0  # 0 for a plain array
    memory: str = "array"  # or "linear", "pitched"

    def __str__(self) -> str:
        return changed_fields(self, Image())

    def texel_bytes(self) -> int:
        return self.channels * bits_of(self.element) // 8

    def level_size(self, level: int) -> tuple[int, int, int]:
        width, height, depth = (max(extent >> level, 1) for extent in self.size)
        return width, height, self.size[2] if self.flags & (LAYERED | CUBEMAP) else depth

    def level_bytes(self, level: int = 0) -> int:
        width, height, depth = self.level_size(level)
        return width * height * depth * self.texel_bytes()

    def copy(self, gpu: Gpu, array: int, data: bytes | None, level: int = 0) -> bytes:
        """Writes `data` to the array, or reads the array if there is none."""
        width, height, depth = self.level_size(level)
        row = width * self.texel_bytes()
        buffer = ctypes.create_string_buffer(data or b"", self.level_bytes(level))
        host = struct.pack(
            "11Q", 0, 0, 0, 0, HOST_MEMORY, ctypes.addressof(buffer), 0, 0, 0, row, height
        )
        device = struct.pack("11Q", 0, 0, 0, 0, ARRAY_MEMORY, 0, 0, array, 0, 0, 0)
        gpu.call(
            "cuMemcpy3D_v2",
            (host + device if data else device + host) + struct.pack("3Q", row, height, depth),
        )
        return buffer.raw

    def create_array(self, gpu: Gpu, levels: list[bytes]) -> int:
        description = struct.pack(
            "3Q4I", *self.size, FORMATS[self.element], self.channels, self.flags, 0
        )
        if not self.levels:
            array = gpu.create("cuArray3DCreate_v2", description)
            self.copy(gpu, array, levels[0])
            return array
        mipmap = gpu.create("cuMipmappedArrayCreate", description, self.levels)
        for level, data in enumerate(levels):
            self.copy(gpu, gpu.create("cuMipmappedArrayGetLevel", mipmap, level), data, level)
        return mipmap

    def create_resource(self, gpu: Gpu, levels: list[bytes]) -> bytes:
        """A CUDA_RESOURCE_DESC."""
        if self.memory == "array":
            return array_resource(self.create_array(gpu, levels), bool(self.levels))
        width, height, _ = self.level_size(0)
        row, texel = width * self.texel_bytes(), (FORMATS[self.element], self.channels)
        if self.memory == "linear":
            return struct.pack("2Q2IQ", 2, gpu.upload(levels[0]), *texel, row).ljust(144, b"\0")
        pitch = (row // 512 + 1) * 512
        padded = b"".join(
            levels[0][y * row : (y + 1) * row].ljust(pitch, b"\x55") for y in range(height)
        )
        return struct.pack("2Q2I3Q", 3, gpu.upload(padded), *texel, width, height, pitch).ljust(
            144, b"\0"
        )


def array_resource(array: int, mipmapped: bool = False) -> bytes:
    return struct.pack("2Q", mipmapped, array).ljust(144, b"\0")


@dataclass(frozen=True)
class Sampler:
    mode: str = "clamp"
    linear: bool = False
    flags: int = 0
    linear_levels: bool = False
    bias: float = 0
    level_range: tuple[float, float] = (0, 16)
    border: tuple[float, ...] = (0, 0, 0, 0)
    anisotropy: int = 0

    def __str__(self) -> str:
        return changed_fields(self, Sampler())

    def create_texture(self, gpu: Gpu, resource: bytes) -> int:
        modes = [ADDRESS_MODES.index(self.mode)] * 3
        description = struct.pack(
            "7I7f",
            *modes,
            self.linear,
            self.flags,
            self.anisotropy,
            self.linear_levels,
            self.bias,
            *self.level_range,
            *self.border,
        )
        return gpu.create("cuTexObjectCreate", resource, description.ljust(104, b"\0"), 0)
