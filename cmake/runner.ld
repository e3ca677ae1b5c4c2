/* Ends a tailored runner with its unwinding tables, so that they can be deflated: see src/tailor/executables.h. */
SECTIONS {
  .eh_frame : { taper_unwinding_start = .; KEEP(*(.eh_frame)) taper_unwinding_end = .; }
} INSERT AFTER .bss;
