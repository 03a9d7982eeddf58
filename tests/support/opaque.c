/* A backend with two devices, memory and no kernels. Its handles are not addresses, so a host that
 * reads through one crashes, and every copy is checked against its allocation's bounds. */
#include <keyrail/sdk/plugin.h>
#include <stdlib.h>
#include <string.h>

typedef struct Allocation {
  const void* device;
  int64_t bytes;
  char data[];
} Allocation;

static const kr_status kOk = {KR_OK, NULL};
static const kr_status kStray = {KR_ERROR, "opaque: a copy strays outside its device's allocation"};
static char devices[2];

/* Its own inverse. The bit lies outside the address space, and outside what hardware ignores. */
static void* disguise(void* pointer) {
  return (void*)((uintptr_t)pointer ^ ((uintptr_t)1 << 55)); /* NOLINT(performance-no-int-to-ptr) */
}

static char* locate(const void* device, kr_buffer buffer, int64_t bytes) {
  Allocation* allocation = disguise(buffer.handle);
  const int inside = buffer.offset >= 0 && bytes <= allocation->bytes - buffer.offset;
  return inside && allocation->device == device ? allocation->data + buffer.offset : NULL;
}

static kr_status start(const kr_host* host, int32_t* device_count) {
  (void)host;
  *device_count = sizeof devices;
  return kOk;
}

static kr_status describe_device(int32_t index, kr_device_info* info) {
  (void)index;
  info->description = "memory that the host cannot touch";
  return kOk;
}

static kr_status open_device(int32_t index, void** device) {
  *device = &devices[index];
  return kOk;
}

static kr_status allocate(void* device, int64_t bytes, void** handle) {
  Allocation* allocation = malloc(sizeof(Allocation) + (size_t)bytes);
  if (allocation == NULL) return (kr_status){KR_OUT_OF_MEMORY, "opaque: out of memory"};
  allocation->device = device;
  allocation->bytes = bytes;
  *handle = disguise(allocation);
  return kOk;
}

static void deallocate(void* device, void* handle, int64_t bytes) {
  (void)device, (void)bytes;
  free(disguise(handle));
}

static kr_status upload(void* device, void* stream, kr_buffer target, const void* source,
                        int64_t bytes) {
  (void)stream;
  char* place = locate(device, target, bytes);
  if (place == NULL) return kStray;
  memcpy(place, source, (size_t)bytes);
  return kOk;
}

static kr_status download(void* device, void* stream, void* target, kr_buffer source,
                          int64_t bytes) {
  (void)stream;
  const char* place = locate(device, source, bytes);
  if (place == NULL) return kStray;
  memcpy(target, place, (size_t)bytes);
  return kOk;
}

static kr_status synchronize(void* device, void* stream) {
  (void)device, (void)stream;
  return kOk;
}

const kr_backend* keyrail_plugin(void) {
  static const kr_backend table = {
      .struct_size = sizeof(kr_backend),
      .abi_version = KR_ABI_VERSION,
      .start = start,
      .describe_device = describe_device,
      .open_device = open_device,
      .allocate = allocate,
      .deallocate = deallocate,
      .upload = upload,
      .download = download,
      .synchronize = synchronize,
  };
  return &table;
}
