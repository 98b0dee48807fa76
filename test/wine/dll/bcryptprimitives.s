# Go's runtime needs ProcessPrng, which Wine 8 has only under its older name.
	.text
	.globl ProcessPrng
ProcessPrng:
	jmp SystemFunction036
