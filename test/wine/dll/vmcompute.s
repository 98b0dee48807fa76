# vmcompute.dll, as far as hcsshim needs it for HNS. Its one function passes each call to the stand-in service "hns",
# as the message "METHOD PATH REQUEST", and returns the reply in memory that the caller frees.
	.intel_syntax noprefix
	.set BUFFER, 0x10000
	.set WAIT_FOREVER, 0xffffffff
	.set SERVER_UNAVAILABLE, 0x800706ba

	.text
	.globl HNSCall
HNSCall:				# rcx: method, rdx: path, r8: request, r9: where the reply goes
	push rbx
	push rsi
	push rdi
	sub rsp, 0x50
	mov rbx, rcx
	mov [rsp+0x20], rdx
	mov [rsp+0x28], r8
	mov rsi, r9

	mov ecx, BUFFER
	call CoTaskMemAlloc
	mov rdi, rax
	mov [rsi], rax

	mov rcx, rdi
	mov edx, BUFFER/2
	lea r8, [rip+format]
	mov r9, rbx
	call _snwprintf

	lea rcx, [rip+pipe]
	mov rdx, rdi
	lea r8d, [rax+rax]
	mov r9, rdi
	mov dword ptr [rsp+0x20], BUFFER
	lea rax, [rsp+0x40]
	mov [rsp+0x28], rax
	mov dword ptr [rsp+0x30], WAIT_FOREVER
	call CallNamedPipeW

	test eax, eax
	mov eax, 0
	mov ecx, SERVER_UNAVAILABLE
	cmovz eax, ecx
	add rsp, 0x50
	pop rdi
	pop rsi
	pop rbx
	ret

format:	.string16 "%s %s %s"
pipe:	.string16 "\\\\.\\pipe\\hns"
