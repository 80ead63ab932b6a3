/* What happens as the library is loaded. Some calls may come before MPI_Init, and they need the
 * predefined objects. */
#include "libmpi/error/errhandler.h"
#include "libmpi/info/info.h"
#include "libmpi/io/file.h"
#include "libmpi/op/op.h"
#include "libmpi/p2p/p2p.h"

__attribute__((constructor)) static void prepare(void)
{
    lam_objects_prepare();
    lam_type_prepare();
    lam_op_prepare();
    lam_group_prepare();
    lam_errhandler_prepare();
    lam_info_prepare();
    lam_message_prepare();
    lam_file_prepare();
    lam_health_on_closing(LAM_LANE_P2P, lam_messages_withdraw);
    lam_health_on_closing(LAM_LANE_PARTITIONED, lam_partitioned_withdraw);
}
