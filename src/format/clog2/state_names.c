/* MPE's own numbers for MPI's calls, for a log that was closed before they were written into it. */
#include "format/clog2/clog2.h"

#include <stdio.h>

static const struct {
    int32_t first;
    const char *prefix, *names;
} runs[] = {
    {0, "MPI_",
     "Allgather Allgatherv Allreduce Alltoall Alltoallv Barrier Bcast Gather Gatherv Op_create "
     "Op_free Reduce_scatter Reduce Scan Scatter Scatterv Attr_delete Attr_get Attr_put Comm_compare "
     "Comm_create Comm_dup Comm_free Comm_group Comm_rank Comm_remote_group Comm_remote_size Comm_size Comm_split "
     "Comm_test_inter Group_compare Group_difference Group_excl Group_free Group_incl Group_intersection Group_rank "
     "Group_range_excl Group_range_incl Group_size Group_translate_ranks Group_union Intercomm_create Intercomm_merge "
     "Keyval_create Keyval_free Abort Error_class Errhandler_create Errhandler_free Errhandler_get Error_string "
     "Errhandler_set Get_processor_name Initialized Wtick Wtime Address Bsend Bsend_init "
     "Buffer_attach Buffer_detach Cancel Request_free Recv_init Send_init Get_elements Get_count Ibsend Iprobe "
     "Irecv Irsend Isend Issend Pack Pack_size Probe Recv Rsend Rsend_init "
     "Send Sendrecv Sendrecv_replace Ssend Ssend_init Start Startall Test Testall Testany "
     "Test_cancelled Testsome Type_commit Type_contiguous Type_extent Type_free Type_hindexed Type_hvector "
     "Type_indexed Type_lb Type_size Type_struct Type_ub Type_vector Unpack Wait Waitall Waitany Waitsome Cart_coords "
     "Cart_create Cart_get Cart_map Cart_shift Cartdim_get Dims_create Graph_create Graph_get Graph_map "
     "Graph_neighbors Graph_neighbors_count Graphdims_get Topo_test Recv_idle Cart_rank Cart_sub"},
    {128, "MPI_File_",
     "open close delete set_size preallocate get_size get_group get_amode set_info get_info "
     "set_view get_view read_at read_at_all write_at write_at_all iread_at iwrite_at read read_all "
     "write write_all iread iwrite seek get_position get_byte_offset read_shared write_shared iread_shared "
     "iwrite_shared read_ordered write_ordered seek_shared get_position_shared read_at_all_begin read_at_all_end "
     "write_at_all_begin write_at_all_end read_all_begin read_all_end write_all_begin write_all_end "
     "read_ordered_begin read_ordered_end write_ordered_begin write_ordered_end get_type_extent"},
    {176, "MPI_", "Register_datarep File_set_atomicity File_get_atomicity File_sync"},
    {181, "MPI_",
     "Accumulate Alloc_mem Free_mem Get Put Win_complete Win_create Win_fence Win_free Win_get_group "
     "Win_get_name Win_lock Win_post Win_set_name Win_start Win_test Win_unlock Win_wait"},
    {201, "MPI_",
     "Comm_spawn Comm_spawn_multiple Comm_get_parent Comm_accept Comm_connect Comm_disconnect Comm_join Comm_set_name "
     "Comm_get_name Open_port Close_port Lookup_name Publish_name Unpublish_name"},
    {250, "MPE_", "Isend_waited Irecv_waited Imrecv_waited"},
    {280, "CLOG_", "Buffer_write2disk"},
};

bool clog2_each_known_state(bool (*visit)(void *context, int32_t state, const char *name), void *context)
{
    for (size_t run = 0; run < COUNT_OF(runs); run++) {
        int32_t state = runs[run].first;
        for (const char *at = runs[run].names; *at != '\0'; at += *at == ' ') {
            char name[64];
            int length = (int)strcspn(at, " ");
            snprintf(name, sizeof name, "%s%.*s", runs[run].prefix, length, at);
            if (!visit(context, state++, name))
                return false;
            at += length;
        }
    }
    return true;
}
