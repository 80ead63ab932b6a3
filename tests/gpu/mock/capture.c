/* Capturing a stream into a graph. One capture runs at a time, in the global mode, and is empty. */
#include "tests/gpu/mock/driver.h"

static enum { IDLE, CAPTURING, INVALIDATED } capture;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool capture_forbids_waiting(void)
{
    if (capture == IDLE || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    capture = INVALIDATED;
    return true;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER(NEEDS_INIT);
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER(NEEDS_CONTEXT);
    if (!stream || capture != IDLE || mode != CU_STREAM_CAPTURE_MODE_GLOBAL)
        misuse("that capture is not modelled");
    capture = CAPTURING;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    ENTER(NEEDS_CONTEXT);
    bool is_valid = capture == CAPTURING;
    capture = IDLE;
    *graph = is_valid ? (CUgraph)stream : NULL;
    return is_valid ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER(NEEDS_INIT);
    return graph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
