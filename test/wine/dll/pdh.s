# The kubelet does not start without performance counters that Wine 8 lacks. Here every call succeeds, and none has data.
	.intel_syntax noprefix
	.text
	.irp name, OpenQuery, CloseQuery, AddCounterW, AddEnglishCounterW, ValidatePathW, CollectQueryData, GetFormattedCounterValue, GetFormattedCounterArrayW
	.globl Pdh\name
Pdh\name:
	.endr
	xor eax, eax
	ret
