/* A backend that is broken to order, for testing the host. SPECIMEN_DEFECT in the environment
 * spoils its table, and its options decide the rest. Each copy of the file is a fresh instance. */
#include <keyrail/sdk/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const kr_status kOk = {KR_OK, NULL};
static const kr_host* host;
static int starts, opens, live_kernels;

static const char* option(const char* key, const char* otherwise) {
  for (int i = 0; i < host->option_count; ++i) {
    if (strcmp(host->options[i].key, key) == 0) return host->options[i].value;
  }
  return otherwise;
}

static int32_t number(const char* key, const char* otherwise) {
  return (int32_t)strtol(option(key, otherwise), NULL, 0);
}

static kr_status fail_if_asked(const char* key) {
  const char* message = option(key, NULL);
  return message != NULL ? (kr_status){number("code", "2"), message} : kOk;
}

static kr_status shape(const void* context, const kr_value* arguments, kr_shape* results) {
  return kOk;
}

static kr_status backward(const void* context, const kr_backward* step) {
  return (kr_status){KR_ERROR, "the specimen's derivative ran"};
}

static const kr_extension* extensions[3];

/* The option "extend" adds that extension, after a sound one for the schema in "define". */
static void add_extensions(void) {
  static const char* saved[2];
  static kr_extension sound;
  static struct {
    kr_extension known;
    void* later_fields[4];
  } ordered;
  if (option("extend", NULL) == NULL) return;
  saved[0] = option("saved", NULL);
  sound = (kr_extension){sizeof sound, option("define", NULL), NULL, shape, NULL, NULL};
  ordered.known = (kr_extension){sizeof(kr_extension) + number("extra_bytes", "0"),
                                 option("extend", NULL),
                                 NULL,
                                 number("shape", "0") ? shape : NULL,
                                 saved,
                                 backward};
  extensions[0] = &sound;
  extensions[1] = &ordered.known;
}

static kr_status start(const kr_host* given, int32_t* device_count) {
  host = given;
  add_extensions();
  *device_count = number("devices", "1");
  return ++starts > 1 ? (kr_status){KR_ERROR, "started twice"} : fail_if_asked("fail_start");
}

static kr_status describe_device(int32_t index, kr_device_info* info) {
  static char description[200];
  snprintf(description, sizeof description, "%s, %d threads", option("label", "specimen"),
           host->thread_count());
  info->description = description;
  info->flags = KR_DEVICE_HOST_MEMORY | (index == number("gpu", "-1") ? KR_DEVICE_GPU : 0);
  info->dtypes = 1U << KR_FLOAT32;
  info->opcodes = 1U << KR_OP_LOAD | 1U << KR_OP_STORE;
  return kOk;
}

static kr_status open_device(int32_t index, void** device) {
  *device = NULL;
  if (opens & 1 << index) return (kr_status){KR_ERROR, "opened twice"};
  opens |= 1 << index;
  return fail_if_asked("fail_open");
}

static kr_status allocate(void* device, int64_t bytes, void** handle) {
  *handle = aligned_alloc(KR_ALIGNMENT, (size_t)bytes);
  return *handle != NULL ? kOk : (kr_status){KR_OUT_OF_MEMORY, NULL};
}

static void deallocate(void* device, void* handle, int64_t bytes) { free(handle); }

static kr_status upload(void* device, void* stream, kr_buffer target, const void* source,
                        int64_t bytes) {
  memcpy((char*)target.handle + target.offset, source, (size_t)bytes);
  return kOk;
}

static kr_status download(void* device, void* stream, void* target, kr_buffer source,
                          int64_t bytes) {
  memcpy(target, (char*)source.handle + source.offset, (size_t)bytes);
  return kOk;
}

static kr_status synchronize(void* device, void* stream) { return fail_if_asked("fail_wait"); }

static kr_status prepare(kr_prepared* result) {
  const kr_status status = fail_if_asked("fail_prepare");
  if (status.code != KR_OK) return status;
  ++live_kernels;
  result->kernel = &live_kernels;
  result->scratch_bytes = number("scratch", "0");
  return kOk;
}

static kr_status prepare_primitive(void* device, const kr_primitive* primitive,
                                   kr_prepared* result) {
  return prepare(result);
}

static kr_status prepare_operator(void* device, const kr_call* call, kr_prepared* result) {
  return prepare(result);
}

/* Fills its scratch, and writes how many kernels are alive to the int in buffer 0. */
static kr_status launch(void* kernel, void* stream, const kr_launch* arguments) {
  const size_t bytes = (size_t)number("scratch", "0");
  if (bytes > 0) memset((char*)arguments->scratch.handle + arguments->scratch.offset, 1, bytes);
  *(int*)arguments->buffers[0].handle = *(int*)kernel;
  return fail_if_asked("fail_launch");
}

static void release(void* kernel) { --*(int*)kernel; }

static kr_status create_stream(void* device, void** stream) { return kOk; }

static int has_defect(const char* name) {
  const char* defect = getenv("SPECIMEN_DEFECT");
  return defect != NULL && strcmp(defect, name) == 0;
}

const kr_backend* keyrail_plugin(void) {
  static const char* const operators[] = {"convolution", NULL};
  static struct {
    kr_backend table;
    void* later_fields[8];
  } exported = {.table = {.struct_size = sizeof(kr_backend),
                          .abi_version = KR_ABI_VERSION,
                          .start = start,
                          .describe_device = describe_device,
                          .open_device = open_device,
                          .allocate = allocate,
                          .deallocate = deallocate,
                          .upload = upload,
                          .download = download,
                          .synchronize = synchronize,
                          .prepare_primitive = prepare_primitive,
                          .operators = operators,
                          .prepare_operator = prepare_operator,
                          .launch = launch,
                          .release = release,
                          .extensions = extensions}};
  kr_backend* table = &exported.table;
  if (has_defect("version")) table->abi_version = KR_ABI_VERSION + 1;
  if (has_defect("no size")) table->struct_size = 0;
  if (has_defect("too short")) table->struct_size = offsetof(kr_backend, synchronize);
  if (has_defect("older")) table->struct_size = offsetof(kr_backend, prepare_primitive);
  if (has_defect("newer")) table->struct_size = sizeof exported;
  if (has_defect("no upload")) table->upload = NULL;
  if (has_defect("no launch")) table->launch = NULL;
  if (has_defect("half of streams")) table->create_stream = create_stream;
  return has_defect("no table") ? NULL : table;
}
