/* The plugin ABI. A plugin exports one function, keyrail_plugin, and links nothing of Keyrail's.
 *
 * These rules hold for every function, on both sides, unless its comment says otherwise.
 *   Ownership: a pointer passed in is borrowed for that call only.
 *   Threading: any thread may call at any time, and several may at once.
 *   Errors: a function that returns a kr_status may fail with any code but KR_DECLINED, and has
 *     then handed over nothing. Any other cannot fail. No exception may leave either.
 * A struct that begins with `struct_size` only ever grows at its end, and fields past that size
 * count as zero. */
#ifndef KEYRAIL_SDK_PLUGIN_H
#define KEYRAIL_SDK_PLUGIN_H

#include <keyrail/sdk/extension.h>
#include <keyrail/sdk/kernel.h>
#include <keyrail/sdk/status.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only if old plugins can no longer work; the host refuses any other version. */
enum { KR_ABI_VERSION = 1 };

/* Every allocation starts at a multiple of this, and so does every block the host cuts from one. */
enum { KR_ALIGNMENT = 256 };

/* One key of the backend's table in the configuration file. Passed in arrays, so it never grows. */
typedef struct kr_option {
  const char* key;
  const char* value;
} kr_option;

/* Lives as long as the process, with all that it points to. */
typedef struct kr_host {
  size_t struct_size;
  int32_t abi_version;
  int32_t option_count;
  const kr_option* options;
  /* How many host threads a kernel may use now; 0 leaves it to the backend. Cheap to call. */
  int32_t (*thread_count)(void);

  /* Calls an operator by its full name, from a `backward` only. Arguments go in the order of the
   * schema, and those with defaults may be left off. `result_count` gives the room at `results` and
   * receives their number; the caller owns a reference to each, and one that was not asked for is
   * null. An error's message stays valid until this thread next calls the host. */
  kr_status (*call)(const char* name, const kr_value* arguments, int32_t argument_count,
                    kr_tensor** results, int32_t* result_count);

  /* These three cannot fail, and take no null. A layout is read-only and lasts as its tensor does.
   */
  void (*retain_tensor)(kr_tensor* tensor);
  void (*release_tensor)(kr_tensor* tensor);
  kr_layout (*layout_of)(kr_tensor* tensor);
} kr_host;

enum {
  KR_DEVICE_HOST_MEMORY = 1, /* handles are host addresses, and calls finish before they return */
  KR_DEVICE_GPU = 2          /* real hardware that `auto` may choose; never a software renderer */
};

/* The host sets `struct_size` and zeroes the rest. */
typedef struct kr_device_info {
  size_t struct_size;
  const char* description; /* valid until this thread next calls the plugin */
  uint64_t flags;
  uint64_t dtypes;  /* bit 1 << kr_dtype for each type that kernels take */
  uint64_t opcodes; /* bit 1 << kr_opcode for each instruction that they run */
} kr_device_info;

/* Lives as long as the process: a plugin is never unloaded and a device never closed. `device`,
 * `stream`, `event` and `kernel` are the plugin's own handles. A null stream is the device's
 * default one. Work on one stream takes effect in the order in which it was queued. */
typedef struct kr_backend {
  size_t struct_size;
  int32_t abi_version;
  int32_t reserved;

  /* Required: devices. */

  /* Called once, before all else and beside nothing. The plugin may keep `host`. An error rejects
   * the plugin, and should say what is missing. */
  kr_status (*start)(const kr_host* host, int32_t* device_count);

  /* Called for each index after `start`, by the same thread. An error rejects the plugin. */
  kr_status (*describe_device)(int32_t index, kr_device_info* info);

  /* Called at most once per index, while other devices may be in use. The plugin owns `*device`,
   * which may be null. After an error that device stays unusable, and the others do not. */
  kr_status (*open_device)(int32_t index, void** device);

  /* Required: memory. The host caches allocations and cuts them into blocks. It reuses a block at
   * once on the stream that last used it, and on another only after an event. */

  /* The host owns `*handle` until `deallocate`. On KR_OUT_OF_MEMORY it frees what it has cached
   * and tries again. */
  kr_status (*allocate)(void* device, int64_t bytes, void** handle);

  /* Takes back a handle, with the size it was allocated with. The host has synchronized. */
  void (*deallocate)(void* device, void* handle, int64_t bytes);

  /* Is done with `source` on return, though the copy may still be queued. */
  kr_status (*upload)(void* device, void* stream, kr_buffer target, const void* source,
                      int64_t bytes);

  /* Has filled `target` on return. Reports an error of earlier work on `stream`. */
  kr_status (*download)(void* device, void* stream, void* target, kr_buffer source, int64_t bytes);

  /* Blocks until the work queued on `stream` is done, and reports an error of that work. */
  kr_status (*synchronize)(void* device, void* stream);

  /* Optional: kernels. Preparing sees metadata only, and copies what it keeps. The host owns
   * `result->kernel` until `release`, and uses it for every later call with the same metadata.
   * KR_DECLINED sends the call another way; any other error fails it. */
  kr_status (*prepare_primitive)(void* device, const kr_primitive* primitive, kr_prepared* result);
  const char* const* operators; /* the names that `prepare_operator` takes, then null */
  kr_status (*prepare_operator)(void* device, const kr_call* call, kr_prepared* result);

  /* Runs or queues the work; queued work copies what it needs of `launch`. One kernel is launched
   * by one thread at a time, not always the same. An error is returned here, or late. */
  kr_status (*launch)(void* kernel, void* stream, const kr_launch* launch);

  /* Takes back a kernel. It may come while launches are still queued. */
  void (*release)(void* kernel);

  /* Optional, all or none: further streams. `record_event` makes an event that completes with the
   * work queued so far; `wait_event` holds later work on `stream` until then, without blocking the
   * caller. The host owns each stream and event until it destroys it, which it may do while that
   * is still pending. An error of queued work is not reported by these. */
  kr_status (*create_stream)(void* device, void** stream);
  void (*destroy_stream)(void* device, void* stream);
  kr_status (*record_event)(void* device, void* stream, void** event);
  kr_status (*wait_event)(void* device, void* stream, void* event);
  void (*destroy_event)(void* device, void* event);

  /* Optional: new operators and derivatives, then null. Read once, after `start`. If one is unsound
   * the plugin is rejected. */
  const kr_extension* const* extensions;

  /* Optional: lets an application queue work of its own. It replaces `buffer` with the same place
   * in the device API's own terms, and sets `queue` to one on which work runs after all that
   * `stream` holds so far and before all that follows. Both remain the plugin's. */
  kr_status (*expose)(void* device, void* stream, kr_buffer* buffer, void** queue);

  /* Optional: one kernel that does all of a plan's launches, for a device on which that is cheaper.
   * It asks for no scratch memory. On KR_DECLINED the host launches the steps itself. */
  kr_status (*prepare_plan)(void* device, const kr_plan* plan, kr_prepared* result);
} kr_backend;

/* Returns the table and does nothing else. The backend's name is the NAME of libkeyrail_NAME.so. */
__attribute__((visibility("default"))) const kr_backend* keyrail_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
