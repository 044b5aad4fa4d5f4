"""The CUDA driver API, be it NVIDIA's or warpstep's."""

import ctypes

JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE = 5, 6


class CudaError(Exception):
    def __init__(self, function: str, status: int, log: str = "") -> None:
        super().__init__(f"{function} failed with CUDA error {status} {log}")
        self.status = status


class Gpu:
    """Device 0, for the thread that makes it. Handles and addresses are plain integers."""

    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.create("cuDevicePrimaryCtxRetain", 0))

    def status_of(self, function: str, *arguments: object) -> int:
        wide = [ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments]
        return int(getattr(self.driver, function)(*wide))

    def call(self, function: str, *arguments: object) -> None:
        if status := self.status_of(function, *arguments):
            raise CudaError(function, status)

    def create(self, function: str, *arguments: object) -> int:
        """Calls a function whose first parameter is its result."""
        result = ctypes.c_uint64()
        self.call(function, ctypes.byref(result), *arguments)
        return result.value

    def describe(self) -> str:
        name = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", name, len(name), 0)
        return f"{name.value.decode()}, driver API {self.create('cuDriverGetVersion')}"

    def capability(self) -> int:
        major, minor = (self.create("cuDeviceGetAttribute", number, 0) for number in (75, 76))
        return 10 * major + minor

    def upload(self, data: bytes) -> int:
        address = self.create("cuMemAlloc_v2", len(data))
        self.call("cuMemcpyHtoD_v2", address, data, len(data))
        return address

    def download(self, address: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", data, address, size)
        return data.raw

    def launch(self, ptx: str, blocks: int, threads: int, *arguments: int | bytes) -> None:
        """Runs the kernel named `probe` to its end. Integer arguments take 64 bits."""
        log = ctypes.create_string_buffer(4096)
        options = (ctypes.c_int * 2)(JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE)
        values = (ctypes.c_uint64 * 2)(ctypes.addressof(log), len(log))
        try:
            module = self.create("cuModuleLoadDataEx", ptx.encode(), 2, options, values)
        except CudaError as error:
            raise CudaError("cuModuleLoadDataEx", error.status, log.value.decode()) from None
        kernel = self.create("cuModuleGetFunction", module, b"probe")
        packed = [a.to_bytes(8, "little") if isinstance(a, int) else a for a in arguments]
        pointers = (ctypes.c_char_p * len(packed))(*packed)
        self.call("cuLaunchKernel", kernel, blocks, 1, 1, threads, 1, 1, 0, 0, pointers, 0)
        self.call("cuCtxSynchronize")
        self.call("cuModuleUnload", module)

    def transform(
        self, ptx: str, shape: tuple[int, int], data: bytes, size: int, extra: int = 0
    ) -> bytes:
        """Runs `shape` (blocks, threads) on `data`, and returns `size` bytes of results."""
        results = self.upload(bytes(size))
        self.launch(ptx, *shape, self.upload(data), results, extra)
        return self.download(results, size)
