# Runs a first-boot script on a pretend Windows, boot after boot, and prints what each did as JSON.
param([string]$Path, [string]$Root, [string]$Login, [switch]$Preinstalled, [string]$Launcher = '2.0.999', [string]$Failing)

$errors = $null
$tokens = $null
[void][Management.Automation.Language.Parser]::ParseFile($Path, [ref]$tokens, [ref]$errors)
$tooNew = $tokens | Where-Object { $_.Kind -match '^(Question|AndAnd|OrOr|Clean)' }
if ($errors -or $tooNew) { throw "not Windows PowerShell 5.1: $errors $($tooNew.Text)" }

$null = New-PSDrive -Name C -PSProvider FileSystem -Root $Root -Scope Global
$null = New-Item -ItemType Directory "$Root/ProgramData/ssh", "$Root/Program Files/Amazon/EC2Launch"
$config = "$Root/ProgramData/ssh/sshd_config"
$keys = "$Root/ProgramData/ssh/administrators_authorized_keys"
# As text, 2.0.999 sorts after the version that is needed.
$launch = "$Root/Program Files/Amazon/EC2Launch/EC2Launch.exe"
Set-Content $launch "#!/bin/sh`nif [ `$1 = version ]; then cat '$Root/version'; else echo `"`$*`" >'$Root/task'; fi"
Set-Content "$Root/version" $Launcher
chmod +x $launch

$pc = @{ Sshd = [bool]$Preinstalled; Failures = 2; Enabled = $false; Guid = 'first'; Rules = @(); Calls = @(); Password = '' }
if ($Preinstalled) { $pc.Rules += 'OpenSSH-Server-In-TCP' }
function Record($call) { $pc.Calls += $call }

function Get-LocalUser { @{ Name = $Login; Enabled = $true }, @{ Name = 'Administrator'; Enabled = $pc.Enabled } }
function Set-LocalUser($Name, [securestring]$Password) { $pc.Password = ConvertFrom-SecureString $Password -AsPlainText }
function Enable-LocalUser($Name) { Record "enable $Name"; $pc.Enabled = $true }
function Get-Service { if ($pc.Sshd) { 'sshd' } }
function Add-WindowsCapability($Name, [switch]$Online) {
  Record "install $Name"
  if ($pc.Failures-- -gt 0) { throw 'no network yet' }
  $pc.Sshd = $true
}
function Start-Sleep {}
function Get-NetFirewallRule($Name, $DisplayName) { $pc.Rules -eq "$Name$DisplayName" }
function New-NetFirewallRule($Name, $DisplayName, $LocalPort) { Record "open $LocalPort"; $pc.Rules += $Name ?? $DisplayName }
function Set-NetFirewallRule($Name, $Enabled, $Profile) { Record "rule $Name $Enabled $Profile" }
function Set-Service($Name, $StartupType) { Record "$Name $StartupType" }
function Start-Service {
  if (-not $pc.Sshd) { throw 'no such service' }
  if (-not (Test-Path $config)) { Set-Content $config '#PubkeyAuthentication yes', '#PasswordAuthentication yes', 'Match Group administrators' }
}
function Restart-Service($Name) { Record "restart $Name" }
function Start-Process($FilePath) { Record "run $FilePath" }
function Get-ItemProperty { @{ MachineGuid = $pc.Guid } }
function Get-CimInstance { @{ UUID = 'hardware' } }
function Get-Acl { [pscustomobject]@{ Sddl = '' } | Add-Member ScriptMethod SetSecurityDescriptorSddlForm { $this.Sddl = $args[0] } -PassThru }
function Set-Acl($Path, $AclObject) { Record "protect $($AclObject.Sddl)" }
function Move-Item { Record 'authorize'; Microsoft.PowerShell.Management\Move-Item @args }
foreach ($name in -split $Failing) { Set-Item "function:$name" { throw 'it failed' } }

function Boot {
  $pc.Calls = @()
  # Tags fail as commands, as they do on Azure.
  $null = & $Path 2>$null 3>$null
  @{
    Calls = $pc.Calls; Password = $pc.Password; Keys = [IO.File]::ReadAllText($keys); Config = [IO.File]::ReadAllText($config)
    Task = "$(Get-Content "$Root/task" -ErrorAction Ignore)"
  }
}

$first = Boot
Set-Content $keys 'rotated'
$second = Boot
$pc.Guid = 'sysprepped'
$pc.Enabled = $false
@{ First = $first; Second = $second; Clone = Boot } | ConvertTo-Json -Depth 3
