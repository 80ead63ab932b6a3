/* What a test can read and set in the mock driver. dlsym() finds it as `cuda_mock`, which is the
 * one name that the real driver lacks.
 *
 * These variables set the controls at cuInit, which fails if the first is 0:
 *     MOCK_CUDA_DEVICES  MOCK_CUDA_REFUSE_IPC  MOCK_CUDA_POOLS_AS_HOST  MOCK_CUDA_REFUSE_PINNING */
#pragma once

struct cuda_mock {
    /* Controls. */
    _Atomic long refuse_ipc;     /* Every Nth cuIpcOpenMemHandle fails: 1 is always, 0 never. */
    _Atomic long pools_as_host;  /* Pooled and VMM memory has the type CU_MEMORYTYPE_HOST. */
    _Atomic long refuse_pinning; /* cuMemHostRegister fails. */
    _Atomic long refuse_copy;    /* Counts copies down. The one that makes it 0 is refused. */
    _Atomic long break_copy;     /* Likewise, but that one is accepted, and later sets `broken`. */
    _Atomic long broken;         /* No copy is performed, and each call in a context fails. */

    /* Totals. A copy counts when it is accepted. */
    _Atomic long calls, pointer_queries, copies;
    _Atomic long to_device_bytes, to_host_bytes, between_devices_bytes;
    _Atomic long pageable_bytes; /* Copied between a device and host memory that is not pinned. */
    _Atomic long ipc_opens, ipc_refusals, ipc_closes, ipc_bytes;

    /* Levels. */
    _Atomic long pinned_bytes, most_pinned_bytes;
    _Atomic long contexts, streams, events, pending_copies;
};
