/* Arm's MPS2 board with a Cortex-M4, as if it had 32 KB of RAM. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 128K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 32000
}

SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > FLASH
  .weights : { *(.rodata.digits_weights) } > FLASH
  .text : { *(.text*) *(.rodata*) } > FLASH
  /* First, so that it overflows into a fault and not into the model. */
  .stack (NOLOAD) : { stack_bottom = .; . += 6000; stack_top = .; } > RAM
  .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM
  .data : { *(.data*) } > RAM AT > FLASH
  /DISCARD/ : { *(.ARM.exidx*) }
}
data_start = ADDR(.data);
data_end = data_start + SIZEOF(.data);
data_in_flash = LOADADDR(.data);
