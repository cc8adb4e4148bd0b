//! The table of MPI's calls, and the macro that makes four hooks from each line: one for C, and
//! three for the names that Fortran's bindings use.

use std::ffi::c_int;

use super::Call;
use super::bytes::{Arguments, Binding};
use crate::Word;
use crate::loader::Hidden;
use crate::timing::{StaticRegion, Time};

/// A line has the call's name in C and in Fortran, and its arguments in C. After a `;` come the
/// lengths that Fortran adds for strings. After `=>` comes the rule of `bytes.rs` for what it sends.
macro_rules! calls {
    ($time:ident: $(
        $name:ident $lower:ident ($($argument:ident)* $(; $length:ident)?)
        $(=> $rule:ident $given:tt)?,
    )*) => {$(
        const _: () = {
            static REGION: StaticRegion =
                StaticRegion::new(concat!("MPI_", stringify!($name)), Time::$time);

            #[inline(always)]
            #[allow(unused_variables, reason = "a rule needs few of the arguments")]
            fn end(call: Call, binding: Binding, $($argument: Word),*) {
                // SAFETY: the hooks call this with the arguments of a call that has succeeded.
                let arguments = unsafe { Arguments::new(call.library, binding) };
                $(if let Some(bytes) = arguments.$rule $given {
                    call.span.close_with_bytes(bytes);
                })?
            }

            #[unsafe(export_name = concat!("MPI_", stringify!($name)))]
            unsafe extern "C-unwind" fn in_c($($argument: Word),*) -> c_int {
                static HIDDEN: Hidden = Hidden::new(concat!("MPI_", stringify!($name), "\0"));
                type Function = unsafe extern "C-unwind" fn($($argument: Word),*) -> c_int;
                // SAFETY: the function gets the arguments that the program meant for it.
                let hidden = |function: Function| unsafe { function($($argument),*) };
                // SAFETY: the table has its signature.
                let function = unsafe { HIDDEN.get() };
                let Some(call) = Call::begin(&REGION, false) else { return hidden(function) };
                let status = hidden(function);
                if status == 0 {
                    end(call, Binding::C, $($argument),*);
                }
                status
            }

            in_fortran!(Fortran $lower "_" ($($argument)*) $($length)?);
            in_fortran!(F08 $lower "_f08_" ($($argument)*) $($length)?);
            in_fortran!(F08Descriptors $lower "_f08ts_" ($($argument)*) $($length)?);
        };
    )*};
}

macro_rules! in_fortran {
    ($binding:ident $lower:ident $suffix:literal ($($argument:ident)*) $($length:ident)?) => {
        const _: () = {
            #[unsafe(export_name = concat!("mpi_", stringify!($lower), $suffix))]
            unsafe extern "C-unwind" fn hook(
                $($argument: Word,)* error: *mut c_int $(, $length: Word)?
            ) {
                static HIDDEN: Hidden =
                    Hidden::new(concat!("mpi_", stringify!($lower), $suffix, "\0"));
                type Function =
                    unsafe extern "C-unwind" fn($($argument: Word,)* *mut c_int $(, $length: Word)?);
                // In `mpi_f08` the program may leave the error code out, but we need it.
                let mut own_error = 0u64;
                let error = if error.is_null() { (&raw mut own_error).cast() } else { error };
                // SAFETY: the table has the signature, and the arguments are the program's.
                unsafe {
                    let function: Function = HIDDEN.get();
                    let call = Call::begin(&REGION, true);
                    function($($argument,)* error $(, $length)?);
                    if let Some(call) = call && *error == 0 {
                        end(call, Binding::$binding, $($argument),*);
                    }
                }
            }
        };
    };
}

calls! { Waiting:
    Send send (buf n ty dest tag comm) => to(dest, n, ty),
    Bsend bsend (buf n ty dest tag comm) => to(dest, n, ty),
    Rsend rsend (buf n ty dest tag comm) => to(dest, n, ty),
    Ssend ssend (buf n ty dest tag comm) => to(dest, n, ty),
    Isend isend (buf n ty dest tag comm request) => to(dest, n, ty),
    Ibsend ibsend (buf n ty dest tag comm request) => to(dest, n, ty),
    Irsend irsend (buf n ty dest tag comm request) => to(dest, n, ty),
    Issend issend (buf n ty dest tag comm request) => to(dest, n, ty),
    Sendrecv sendrecv (buf n ty dest tag rbuf rn rty source rtag comm status) => to(dest, n, ty),
    Sendrecv_replace sendrecv_replace (buf n ty dest tag source rtag comm status) => to(dest, n, ty),
    Recv recv (buf n ty source tag comm status),
    Irecv irecv (buf n ty source tag comm request),
    Mrecv mrecv (buf n ty message status),
    Imrecv imrecv (buf n ty message request),
    Probe probe (source tag comm status),
    Iprobe iprobe (source tag comm flag status),
    Mprobe mprobe (source tag comm message status),
    Improbe improbe (source tag comm flag message status),

    Start start (request),
    Startall startall (n requests),
    Wait wait (request status),
    Waitall waitall (n requests statuses),
    Waitany waitany (n requests index status),
    Waitsome waitsome (n requests done indices statuses),
    Test test (request flag status),
    Testall testall (n requests flag statuses),
    Testany testany (n requests index flag status),
    Testsome testsome (n requests done indices statuses),
    Request_get_status request_get_status (request flag status),

    Barrier barrier (comm),
    Ibarrier ibarrier (comm request),
    Bcast bcast (buf n ty root comm) => at_root(root, comm, n, ty),
    Ibcast ibcast (buf n ty root comm request) => at_root(root, comm, n, ty),
    Reduce reduce (buf rbuf n ty op root comm) => to(root, n, ty),
    Ireduce ireduce (buf rbuf n ty op root comm request) => to(root, n, ty),
    Allreduce allreduce (buf rbuf n ty op comm) => all(n, ty),
    Iallreduce iallreduce (buf rbuf n ty op comm request) => all(n, ty),
    Scan scan (buf rbuf n ty op comm) => all(n, ty),
    Iscan iscan (buf rbuf n ty op comm request) => all(n, ty),
    Exscan exscan (buf rbuf n ty op comm) => all(n, ty),
    Iexscan iexscan (buf rbuf n ty op comm request) => all(n, ty),
    Reduce_scatter reduce_scatter (buf rbuf ns ty op comm) => summed(comm, ns, ty),
    Ireduce_scatter ireduce_scatter (buf rbuf ns ty op comm request) => summed(comm, ns, ty),
    Reduce_scatter_block reduce_scatter_block (buf rbuf n ty op comm) => for_each(comm, n, ty),
    Ireduce_scatter_block ireduce_scatter_block (buf rbuf n ty op comm request)
        => for_each(comm, n, ty),
    Gather gather (buf n ty rbuf rn rty root comm) => gathered(root, comm, [n, ty], [rn, rty]),
    Igather igather (buf n ty rbuf rn rty root comm request)
        => gathered(root, comm, [n, ty], [rn, rty]),
    Gatherv gatherv (buf n ty rbuf rns rat rty root comm)
        => gathered_by(root, comm, [n, ty], [rns, rty]),
    Igatherv igatherv (buf n ty rbuf rns rat rty root comm request)
        => gathered_by(root, comm, [n, ty], [rns, rty]),
    Scatter scatter (buf n ty rbuf rn rty root comm) => scattered(root, comm, n, ty),
    Iscatter iscatter (buf n ty rbuf rn rty root comm request) => scattered(root, comm, n, ty),
    Scatterv scatterv (buf ns at ty rbuf rn rty root comm) => scattered_by(root, comm, ns, ty),
    Iscatterv iscatterv (buf ns at ty rbuf rn rty root comm request)
        => scattered_by(root, comm, ns, ty),
    Allgather allgather (buf n ty rbuf rn rty comm) => own(comm, rn, rty),
    Iallgather iallgather (buf n ty rbuf rn rty comm request) => own(comm, rn, rty),
    Allgatherv allgatherv (buf n ty rbuf rns rat rty comm) => own_of(comm, rns, rty),
    Iallgatherv iallgatherv (buf n ty rbuf rns rat rty comm request) => own_of(comm, rns, rty),
    Alltoall alltoall (buf n ty rbuf rn rty comm) => for_each(comm, rn, rty),
    Ialltoall ialltoall (buf n ty rbuf rn rty comm request) => for_each(comm, rn, rty),
    Alltoallv alltoallv (buf ns at ty rbuf rns rat rty comm)
        => exchanged(buf, comm, [ns, ty], [rns, rty]),
    Ialltoallv ialltoallv (buf ns at ty rbuf rns rat rty comm request)
        => exchanged(buf, comm, [ns, ty], [rns, rty]),
    Alltoallw alltoallw (buf ns at tys rbuf rns rat rtys comm),
    Ialltoallw ialltoallw (buf ns at tys rbuf rns rat rtys comm request),
    Neighbor_allgather neighbor_allgather (buf n ty rbuf rn rty comm),
    Ineighbor_allgather ineighbor_allgather (buf n ty rbuf rn rty comm request),
    Neighbor_allgatherv neighbor_allgatherv (buf n ty rbuf rns rat rty comm),
    Ineighbor_allgatherv ineighbor_allgatherv (buf n ty rbuf rns rat rty comm request),
    Neighbor_alltoall neighbor_alltoall (buf n ty rbuf rn rty comm),
    Ineighbor_alltoall ineighbor_alltoall (buf n ty rbuf rn rty comm request),
    Neighbor_alltoallv neighbor_alltoallv (buf ns at ty rbuf rns rat rty comm),
    Ineighbor_alltoallv ineighbor_alltoallv (buf ns at ty rbuf rns rat rty comm request),
    Neighbor_alltoallw neighbor_alltoallw (buf ns at tys rbuf rns rat rtys comm),
    Ineighbor_alltoallw ineighbor_alltoallw (buf ns at tys rbuf rns rat rtys comm request),

    Comm_dup comm_dup (comm new),
    Comm_create comm_create (comm group new),
    Comm_create_group comm_create_group (comm group tag new),
    Comm_split comm_split (comm colour key new),
    Comm_split_type comm_split_type (comm kind key info new),
    Cart_create cart_create (comm n dims periods reorder new),
    Cart_sub cart_sub (comm kept new),
    Dist_graph_create_adjacent dist_graph_create_adjacent
        (comm ins sources in_weights outs dests out_weights info reorder new),
    Intercomm_create intercomm_create (comm leader peers remote_leader tag new),
    Intercomm_merge intercomm_merge (comm high new),

    Put put (buf n ty rank at tn tty win) => to(rank, n, ty),
    Rput rput (buf n ty rank at tn tty win request) => to(rank, n, ty),
    Accumulate accumulate (buf n ty rank at tn tty op win) => to(rank, n, ty),
    Raccumulate raccumulate (buf n ty rank at tn tty op win request) => to(rank, n, ty),
    Get get (buf n ty rank at tn tty win),
    Rget rget (buf n ty rank at tn tty win request),
    Get_accumulate get_accumulate (buf n ty rbuf rn rty rank at tn tty op win),
    Fetch_and_op fetch_and_op (buf rbuf ty rank at op win),
    Compare_and_swap compare_and_swap (buf compared rbuf ty rank at win),
    Win_create win_create (base size unit info comm win),
    Win_allocate win_allocate (size unit info comm base win),
    Win_free win_free (win),
    Win_fence win_fence (mode win),
    Win_start win_start (group mode win),
    Win_complete win_complete (win),
    Win_post win_post (group mode win),
    Win_wait win_wait (win),
    Win_lock win_lock (kind rank mode win),
    Win_unlock win_unlock (rank win),
    Win_lock_all win_lock_all (mode win),
    Win_unlock_all win_unlock_all (win),
    Win_flush win_flush (rank win),
    Win_flush_all win_flush_all (win),
    Win_flush_local win_flush_local (rank win),
    Win_flush_local_all win_flush_local_all (win),
}

calls! { Work:
    File_open file_open (comm name mode info file; name_length),
    File_close file_close (file),
    File_sync file_sync (file),
    File_set_view file_set_view (file at ty file_ty format info; format_length),
    File_read file_read (file buf n ty status),
    File_read_all file_read_all (file buf n ty status),
    File_read_at file_read_at (file at buf n ty status),
    File_read_at_all file_read_at_all (file at buf n ty status),
    File_read_ordered file_read_ordered (file buf n ty status),
    File_read_shared file_read_shared (file buf n ty status),
    File_write file_write (file buf n ty status) => all(n, ty),
    File_write_all file_write_all (file buf n ty status) => all(n, ty),
    File_write_at file_write_at (file at buf n ty status) => all(n, ty),
    File_write_at_all file_write_at_all (file at buf n ty status) => all(n, ty),
    File_write_ordered file_write_ordered (file buf n ty status) => all(n, ty),
    File_write_shared file_write_shared (file buf n ty status) => all(n, ty),
}
